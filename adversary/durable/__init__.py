"""The durable attack: that of a vendor who must publish an explainer before the suing set is drawn."""
