package link

import (
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/tickettext"
)

var (
	withScheme = regexp.MustCompile(`(?i)https?://(?:\[[[:xdigit:]:.]+\])?[^\s\pZ\pC<>"\x60\\|\[\]“”‘’«»，。]*`)
	hostName   = regexp.MustCompile(`^[[:alpha:]][[:alnum:]-]+$|^([[:alnum:]-]+\.)+[[:alpha:]][[:alnum:]-]+$`)
)

// addresses returns where the different pages that a text names hand out their tickets.
func addresses(text string) (found []*url.URL) {
	text = strings.NewReplacer("&amp;", "&", `\/`, "/", `\u0026`, "&").Replace(tickettext.Plain(text[:min(len(text), tickettext.MaxText)]))
	seen := map[string]bool{}
	for _, match := range withScheme.FindAllString(text, -1) {
		if page, err := url.Parse(trimSentence(match)); err == nil && page.Hostname() != "" {
			if at := ticketOf(page); !seen[at.String()] {
				found, seen[at.String()] = append(found, at), true
			}
		}
	}
	if page := withoutScheme(strings.Trim(text, " \t\r\n\"'`<>")); found == nil && page != nil {
		return []*url.URL{ticketOf(page)}
	}
	return found
}

// trimSentence takes off the signs that follow an address, but no bracket that it opened.
func trimSentence(address string) string {
	const signs = ".,;:!?'*"
	unopened := strings.Count(address, ")") - strings.Count(address, "(")
	for address = strings.TrimRight(address, signs); unopened > 0 && strings.HasSuffix(address, ")"); unopened-- {
		address = strings.TrimRight(address[:len(address)-1], signs)
	}
	return address
}

// withoutScheme returns nil unless text is an address that could not be a mistyped file name.
func withoutScheme(text string) *url.URL {
	page, err := url.Parse("http://" + text)
	if err != nil || page.User != nil || strings.ContainsAny(text, " \t") {
		return nil
	}
	_, err = netip.ParseAddr(page.Hostname())
	numeric, query := err == nil, page.Query()
	named := hostName.MatchString(page.Hostname()) && !strings.HasSuffix(page.Hostname(), ".ticket") &&
		(page.Port() != "" || strings.HasPrefix(page.Host, "www.") || query.Has("match") || query.Has("tournament"))
	if !numeric && !named {
		return nil
	}
	// The host itself has no TLS. A name with no port is that of a proxy before it.
	if page.Port() == "443" || named && page.Port() == "" {
		page.Scheme = "https"
	}
	return page
}

// ticketOf takes a path for a proxy's prefix, unless it names a file.
func ticketOf(page *url.URL) *url.URL {
	page.Fragment, page.RawFragment = "", ""
	if page.Path == "" {
		page.Path = "/"
	}
	switch path.Ext(page.Path) {
	case ".ticket":
		return page
	case ".html", ".htm":
		return page.JoinPath("..", "watch.ticket")
	}
	return page.JoinPath("watch.ticket")
}

// HasAddress reports whether a text names a page.
func HasAddress(text string) bool { return len(addresses(text)) > 0 }

func onlyAddress(text string) (*url.URL, error) {
	switch found := addresses(text); len(found) {
	case 0:
		return nil, fault.Invalid("that is not a page's address: copy it from the browser, with its http:// or https://")
	case 1:
		return found[0], nil
	default:
		return nil, fault.Invalid("there is no ticket here, and %d addresses: give just that of the match's public page", len(found))
	}
}
