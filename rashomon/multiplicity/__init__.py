"""The Rashomon set itself: whose prediction can change, how far a weight can move, and which column can be spared."""
