"""The real results: `Played` puts them in their places, from which tables and brackets follow."""
