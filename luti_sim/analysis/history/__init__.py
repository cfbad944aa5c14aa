"""What a region's observed years teach, and the back-test against them."""
