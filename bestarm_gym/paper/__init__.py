"""The results of Jamieson, Malloy, Nowak and Bubeck (2013), measured."""
