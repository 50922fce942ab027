"""JMESPath expressions: compiling them, finding which fields they read, and spotting likely mistakes."""
