"""What a model keeps of its data: summaries of at least ten rows each, to notice drift and to adapt again."""
