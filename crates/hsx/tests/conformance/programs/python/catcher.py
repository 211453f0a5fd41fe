# Catches an error, and raises another like it.
try:
    raise Exception("planned")  # <caught>
except Exception as error:
    why = str(error)
raise Exception(why)  # <uncaught>
