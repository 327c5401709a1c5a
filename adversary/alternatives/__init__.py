"""Less discriminatory alternatives: models of the true outcome that are as accurate as an incumbent, and fairer."""
