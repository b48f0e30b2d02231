version: v2
lint:
  use:
    - STANDARD
    - COMMENT_ENUM
    - COMMENT_FIELD
    - COMMENT_MESSAGE
    - COMMENT_RPC
    - COMMENT_SERVICE
  except:
    # A file's path is its Python module's, and the package `fogplan` is the client.
    - PACKAGE_DIRECTORY_MATCH
breaking:
  use:
    - WIRE_JSON
