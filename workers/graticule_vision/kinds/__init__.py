"""What each kind of dataset owns: its upload layout, split, scores and report."""
