package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/service/catalog"
)

// A selectionDocument is what developer mode shows: the API's request to create a transfer.
type selectionDocument struct {
	TransferEntity []engine.Entity `json:"transferEntity"`
}

type developerText struct {
	text    string
	mistake *engine.DocumentError
	// before is the draft that Discard changes goes back to.
	before catalog.Transfer
}

// carried returns the draft that the form is to hold. In developer mode, the text holds the changes to it.
func (w *wizard) carried() catalog.Transfer {
	if w.developer != nil {
		return w.developer.before
	}
	return w.draft
}

func (w *wizard) switchMode() {
	if w.developer != nil {
		w.developer = nil
		return
	}
	w.developer = &developerText{text: asJSON(selectionDocument{append([]engine.Entity{}, w.draft.TransferEntity...)}), before: w.draft}
}

// readDeveloperText takes the text into the draft, unless it has a mistake.
func (a *app) readDeveloperText(r *request, w *wizard) error {
	w.developer = &developerText{text: strings.ReplaceAll(r.PostFormValue("json"), "\r\n", "\n"), before: w.draft}
	body, err := decodeSelection(w.developer.text, func(entities []engine.Entity) error {
		if len(entities) == 0 {
			return nil
		}
		return a.service.ValidateTransfer(r.ctx, w.Share.ID, catalog.Transfer{TransferEntity: entities})
	})
	if !errors.As(err, &w.developer.mistake) {
		// A whole request may have been pasted. What it leaves out stays as it is.
		d := &w.draft
		d.TransferEntity, d.Name, d.Paused = body.TransferEntity, cmp.Or(body.Name, d.Name), d.Paused || body.Paused && d.ID == ""
		d.Schedule, d.Expect = cmp.Or(body.Schedule, d.Schedule), cmp.Or(body.Expect, d.Expect)
		d.NotifyOnDelivery = d.NotifyOnDelivery || body.NotifyOnDelivery
	}
	return err
}

// decodeSelection takes only JSON, as the API does. Each mistake is a [*transfer.DocumentError].
func decodeSelection(text string, validate func([]engine.Entity) error) (document transferBody, err error) {
	// Without its own way of decoding, an entry's mistakes have their place in the whole text.
	type plainEntity engine.Entity
	err = json.Unmarshal([]byte(text), new(struct{ TransferEntity []plainEntity }))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return document, mistakeAt(text, syntax.Offset, syntax.Error())
	}
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := cmp.Or(misfit.Field[strings.LastIndexByte(misfit.Field, '.')+1:], "the document")
		return document, mistakeAt(text, misfit.Offset, fmt.Sprintf("%s cannot be given as this %s", field, misfit.Value))
	}
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		return document, mistakeAt(text, 0, err.Error())
	}
	// This finds unknown and repeated fields, and the line of whatever validate refuses.
	_, err = engine.Decode("", []byte(text), func(transferBody) error { return validate(document.TransferEntity) })
	return document, err
}

// mistakeAt points at the last of the bytes that have been read.
func mistakeAt(text string, read int64, problem string) error {
	before := text[:max(read-1, 0)]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &engine.DocumentError{Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1, Problem: problem}
}
