"""What is said beside a verdict: of the vendor, the two threats, the four-fifths rule and logistic models."""
