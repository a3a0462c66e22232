"""Where results go, and the formats that hold them."""
