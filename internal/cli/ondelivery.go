package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sluice/internal/engine"
	"example.com/sluice/internal/fault"
)

// commandDrainTime is how long the command of --on-delivery has to end after an interrupt.
const commandDrainTime = 5 * time.Second

// A hook calls the command of --on-delivery for one run. Without a command it does nothing.
type hook struct {
	app     *app
	command string
	outbox  *engine.Outbox
}

func (d *delivery) openHook(ctx context.Context, t engine.Transfer) (h hook, err error) {
	if d.onDelivery == "" || d.dryRun {
		return hook{}, nil
	}
	h = hook{app: d.app, command: d.onDelivery}
	h.outbox, err = engine.OpenOutbox(ctx, t, d.app.state, func() { d.app.say("note: waiting for another run of this transfer, or its --on-delivery") })
	return h, err
}

func (h hook) begin(ctx context.Context) error {
	if h.outbox == nil {
		return nil
	}
	return h.outbox.Begin(ctx)
}

// end is called once the destination is closed, so that the command can open it.
// A run that broke off leaves the call to the next.
func (h hook) end(ctx context.Context, did engine.Summary, finished bool) error {
	if h.outbox == nil {
		return nil
	}
	if err := fault.At("hook.delivered"); err != nil {
		return err
	}
	lasting := context.WithoutCancel(ctx)
	notice, err := h.outbox.End(lasting, did, finished)
	if err != nil || !finished || !notice.Due() {
		return err
	}
	var input bytes.Buffer
	if err := jsonLines(&input).Encode(notice); err != nil {
		return err
	}
	cmd := shellCommand(ctx, h.command)
	// Standard output is for sluice's own results.
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &input, h.app.stderr, h.app.stderr, commandDrainTime
	// A command that has succeeded may have left a process behind, with its input open.
	if err := cmd.Run(); err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success() || ctx.Err() != nil) {
		return fmt.Errorf("the command of --on-delivery failed (%w); the files are delivered, and the next run calls it again", err)
	}
	return h.outbox.Sent(lasting)
}

func (h hook) close(err *error) {
	if h.outbox == nil {
		return
	}
	if failure := h.outbox.Close(); failure != nil {
		*err = errors.Join(*err, failure)
	}
}
