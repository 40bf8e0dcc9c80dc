"""Audio, configs, folder layouts and reports on disk."""
