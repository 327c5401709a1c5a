"""The work behind `audit`: run the vendor's models, fit honest ones to set beside them, and derive the findings."""
