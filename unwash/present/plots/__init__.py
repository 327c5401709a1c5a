"""Pictures. They read in greyscale, and users' text stays text in them."""
