"""One subject, measured: volumes, surfaces, matches and change. A patient and a study both begin here."""
