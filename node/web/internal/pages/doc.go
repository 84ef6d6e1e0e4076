// Package pages holds the nodes' web pages. They are plain files, served as they are:
// .ci/lint-pages checks the scripts, and nothing builds them. They must hold no data: they
// ask for it.
package pages
