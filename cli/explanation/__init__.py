"""What `pocketron explain` says about a model. Each module gives facts, and the lines that print them."""
