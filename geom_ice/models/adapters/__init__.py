"""One module or package for each library, and the code that several of them share.

An adapter is named after its library's package. The registry imports it when it first meets one
of that library's models, so a library that the user does not use is never imported.
"""
