// Package browser holds only tests, which drive the pages of real nodes in headless
// Chromium. They stand here since they need the demo as well as package web.
package browser
