# Fails one call deep.
def divide(by):
    return 1 // by  # <failure>


divide(0)  # <call>
