"""The head, the solver, the draws, the policies and the strategies. Nothing here stores."""
