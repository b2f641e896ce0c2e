package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/sluice/internal/dest"
)

// press presses keys, and waits for the focus to rest on something that fits a selector.
func (b *browser) press(keys, focus string) {
	b.t.Helper()
	b.run(chromedp.KeyEvent(keys))
	b.until(`document.activeElement.matches(%q)`, focus)
}

// tabTo presses Tab, or Shift+Tab for what lies earlier, as often as a patient user would.
func (b *browser) tabTo(selector string) {
	b.t.Helper()
	b.expect(selector + ":not(:disabled)")
	var options []chromedp.KeyOption
	if b.eval(`document.activeElement.compareDocumentPosition(document.querySelector(%q)) & Node.DOCUMENT_POSITION_PRECEDING`, selector) != "0" {
		options = append(options, chromedp.KeyModifiers(input.ModifierShift))
	}
	for range 30 {
		if b.eval(`document.activeElement.matches(%q)`, selector) == "true" {
			return
		}
		b.run(chromedp.KeyEvent(kb.Tab, options...))
	}
	b.t.Fatalf("Tab does not reach %s, but %.200s", selector, b.eval("document.activeElement.outerHTML"))
}

// use tabs to a control and presses Enter.
func (b *browser) use(selector, focusAfter string) {
	b.t.Helper()
	b.tabTo(selector)
	b.press(kb.Enter, focusAfter)
}

// expectLabels asks Chromium for the name that a screen reader would give each control.
func (b *browser) expectLabels(page string) {
	b.t.Helper()
	var tree struct { // chromedp's own types refuse values that are newer than it
		Nodes []struct {
			Role, Name struct{ Value string }
			Properties []struct{ Name string }
		}
	}
	b.run(chromedp.ActionFunc(func(ctx context.Context) error {
		var raw json.RawMessage
		if err := cdp.Execute(ctx, accessibility.CommandGetFullAXTree, nil, &raw); err != nil {
			return err
		}
		return json.Unmarshal(raw, &tree)
	}))
	for _, node := range tree.Nodes {
		if node.Name.Value == "" && slices.Contains(node.Properties, struct{ Name string }{"focusable"}) {
			b.t.Errorf("%s has a %s with no label", page, node.Role.Value)
		}
	}
}

func TestFromAShareToLoadedRowsByKeyboard(t *testing.T) {
	t.Parallel()
	s := startEmpty(t)
	s.write("in/claims/a.txt", "12345678\n")
	for i := range 250 {
		s.write(fmt.Sprintf("in/many/%03d", i), "")
	}
	box := func(name string) string { return fmt.Sprintf("[aria-label=%q]", "Select "+name) }
	b := openBrowser(t, s.link)
	b.use(`[href="/shares/new"]`, field("name"))
	b.press("Typed"+kb.Tab, field("source.kind"))
	b.tabTo(field("source.url"))
	b.run(input.InsertText(s.data + "/in"))
	b.use("#test-source", "#test-source")
	b.expectText("#source-test", "The connection works")
	b.press(kb.Tab+strings.Repeat(kb.ArrowLeft, len(dest.Kinds)-1), "[value=sqlite]") // round the end, to the second database
	b.expectText("#destination-fields", ".sqlite")
	b.press(kb.Tab, field("destination.url"))
	b.run(input.InsertText(s.data+"/warehouse.sqlite"), chromedp.KeyEvent(kb.Enter))

	b.use(`[href$="/transfers/new"]`, "body")
	b.expect(box("many"))
	b.tabTo(box("the whole datastore"))
	b.press(kb.ArrowDown+" ", box("claims")+":checked")
	b.press(kb.ArrowDown+kb.ArrowRight, box("many"))
	b.expect(".more-entries")
	b.press(kb.End, ".more-entries")
	b.press(kb.Enter, box("200"))
	b.press(kb.ArrowLeft+" ", box("many")+":checked")
	b.look("wizard-keyboard")
	b.press(kb.Tab, "#globs-0")
	b.use(`[aria-label="Remove many/"]`, ".files ul, .preview summary")

	b.use("#globs-0", "#glob-0")
	b.press(kb.Enter, "#glob-1")
	b.press("!a*"+kb.Enter, "#glob-2")
	b.press("!b*", "#glob-2")
	b.use("#up-2", "#up-1")
	b.press(kb.Enter, "#glob-0")
	b.expectValues(field("glob"), "!b*", "**", "!a*")
	b.use("#delete-2", "#glob-1")
	b.use("#delete-0", "#glob-0")
	b.use("#delete-0", "#add-glob")
	b.use("#recipe-extension", field("recipe.extension.extensions"))
	b.press("txt", field("recipe.extension.extensions"))
	b.use("#save-globs", "#globs-0.has-globs")
	b.use("#mode", "#mode[aria-checked=true]")
	b.use("#discard", "#mode[aria-checked=false]")

	b.use("#continue", "#step[aria-label=Destination]")
	b.tabTo(field("transferEntity[0].format"))
	b.press("F", "select:has([value=fixed]:checked)")
	b.use("#add-field-0", field("transferEntity[0].layout[0].name"))
	b.press(kb.Enter, field("transferEntity[0].layout[1].name"))
	b.use(`[aria-label="Remove field2"]`, "#add-field-0")
	b.use("#continue", "#step[aria-label=Schedule]")
	b.use("#continue", "#step[aria-label=Review]")
	b.use("#save", "body")
	b.expectRun("succeeded", "Loaded 1 file (1 row) into claims")
}
