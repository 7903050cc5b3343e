"""Pretrained models for text and images. Each needs an optional extra, imported on first use."""
