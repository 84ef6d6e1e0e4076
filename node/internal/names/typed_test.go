package names

import (
	"slices"
	"strings"
	"testing"
)

func TestListsAsPeopleTypeThem(t *testing.T) {
	for _, typed := range []string{
		"alice,bob", "alice, bob,", ",alice,,bob", "alice;bob", "alice，bob", "alice、bob", "alice؛ bob", "alice\r\nbob\r\n", "alice\tbob",
		"“alice”, bob\u200b", "“alice”,“bob”", "“alice, bob”", "‘alice’; ‘bob’", "'alice,bob'", `"alice","bob"`, "« alice », „bob“",
		"\ufeffalice\u00a0,\u2066bob\u2069", "al\u00adi\u200dce\u200c,\u3000bob\u3164",
	} {
		if got := ReadList(typed, nil); !slices.Equal(got, []string{"alice", "bob"}) {
			t.Errorf("%+q gives %+q", typed, got)
		}
	}
	kept := []string{`Ann "Ace"`, `"Ace" Ann`, "O’Brien", "Lil’", "'t Hooft", "👩\u200d🚀", "می\u200cخواهم", "[AB]c 名前", "❤\ufe0f", "\xff"}
	if got := ReadList(strings.Join(kept, ","), nil); !slices.Equal(got, kept) {
		t.Errorf("got %+q", got)
	}
	if got := ReadList("“”, \u200b;", nil); got != nil {
		t.Errorf("no names give %+q", got)
	}
}

func TestStoredNamesCanStillBeChosen(t *testing.T) {
	known := []string{"“alice”", "alice", "bob\u200b", "cy;dan", "O’Brien"}
	for typed, want := range map[string]string{
		"“alice”": "“alice”", "ALICE": "alice", "bob": "bob\u200b", "‘Bob’,": "bob\u200b", "cy;dan": "cy;dan", "o'brien": "O’Brien", "“eve”": "eve",
	} {
		if got := Read(typed, known); got != want {
			t.Errorf("%+q gives %+q, want %+q", typed, got, want)
		}
	}
	if got := ReadList(strings.Join(known, ", "), known); !slices.Equal(got, known) {
		t.Errorf("the list that made them gives %+q", got)
	}
}

func FuzzReadList(f *testing.F) {
	for _, typed := range []string{"a,b", "“a”;‘b’", "\u200d,\xff", `"'a'"`} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		list := ReadList(typed, nil)
		for _, name := range list {
			if found, _ := Find(name, list); name == "" || IsList(name) || Check(name) == nil && !Same(found, name) {
				t.Fatalf("%+q gives the name %+q", typed, name)
			}
		}
	})
}
