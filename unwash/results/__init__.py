"""Results as plain, frozen data. They know nothing of folders, words or pictures."""
