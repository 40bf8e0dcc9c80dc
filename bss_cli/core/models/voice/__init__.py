"""A small speaker embedding, which also tells speech from other sound. `scripts/train_voice_model.py` trains it."""
