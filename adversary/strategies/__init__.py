"""Strategies: functions from a task to a model. Ours keep the same contract as anyone's."""
