"""The built-in strategies. Each is a function from a task to a model, under the same contract as a user's."""
