"""Later batches against a fitted model's digest: drift and quality, without the source."""
