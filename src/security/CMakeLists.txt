heddle_library(security USES heddle_io OpenSSL::Crypto)
# Only OpenSSL's older interface can copy a hash's state without allocating.
target_compile_definitions(heddle_security PRIVATE OPENSSL_API_COMPAT=10101)
