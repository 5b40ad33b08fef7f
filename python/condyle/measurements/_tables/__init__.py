"""From text to numbers and labels, whatever program wrote them."""
