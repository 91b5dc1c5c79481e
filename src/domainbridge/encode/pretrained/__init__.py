"""Images and raw text as the features of a pretrained model. Only `networks` and `precision` import PyTorch."""
