"""The parts of an HTML report: its template, style and script, and the audio and pictures in it."""
