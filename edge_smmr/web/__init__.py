"""The one small server, and the pages that it serves."""
