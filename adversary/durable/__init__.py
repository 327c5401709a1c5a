"""The attack of a vendor who must publish before the suing set is drawn."""
