"""Tables and curves as checked arrays, with an account of what was used."""
