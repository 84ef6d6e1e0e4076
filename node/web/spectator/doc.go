// Package spectator holds the spectator that runs in a page. Its source is the TypeScript beside
// this file, and dist is what that builds. It must not know of the dashboard, or of any secret.
package spectator
