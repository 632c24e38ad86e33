"""What the product does, without a screen. The window and the commands both call it."""
