"""What every layer needs: errors, files, versions and safe text."""
