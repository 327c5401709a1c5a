"""How each kind of model is laid out as an array of integers, and how compiled code runs it and changes it."""
