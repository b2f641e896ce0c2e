package cli

import "github.com/spf13/cobra"

// commands returns every command, in the order of the help text.
func commands(app *app) []*cobra.Command {
	return []*cobra.Command{
		newLsCommand(app),
		newMatchCommand(app),
		newExplainCommand(app),
		newCpCommand(app),
		newVerifyCommand(app),
		newScanCommand(app),
		newLoadCommand(app),
		newRunCommand(app),
		newHistoryCommand(app),
		newForgetCommand(app),
		newSkipCommand(app),
		newUnloadCommand(app),
		newRelocateCommand(app),
		newCheckCommand(app),
		newServeCommand(app),
		newWorkerCommand(app),
		newApplyCommand(app),
		newExportCommand(app),
		newStatusCommand(app),
		newTokenCommand(app),
		newRotateKeyCommand(app),
		newVersionCommand(app),
	}
}
