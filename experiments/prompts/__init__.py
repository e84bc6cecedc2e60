"""What is sent to a model: the prompts, and the schemas of the answers they ask for."""
