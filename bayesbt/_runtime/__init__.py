"""What every layer runs on: compiled code, files and progress. It knows nothing of contests."""
