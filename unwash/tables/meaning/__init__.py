"""The second step: give each column its role and meaning, choose the rows, and collect the questions."""
