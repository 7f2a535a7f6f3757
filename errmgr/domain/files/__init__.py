"""Files of errors: writing them for spreadsheets, and reading them as people save them."""
