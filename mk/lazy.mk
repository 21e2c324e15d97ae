# The table of the libraries that are loaded at their first call. See src/library/library.h.

LAZY_HEADERS = $(filter-out $(patsubst %,src/library/%.h,library $(LEFT_OUT)), \
	$(sort $(wildcard src/library/*.h)))

$(BUILD)/lazy_functions.h: $(LAZY_HEADERS) config.mak
	$(call step,GEN) sed -n 's/.* LAZY(/LAZY_ROW(/p' $(LAZY_HEADERS) >$@

# It is never run. It needs each function of the table, so the linker says which files have them,
# and dpkg-shlibdeps which packages.
$(BUILD)/lazy.so: $(BUILD)/lazy_functions.h $(BUILD)/flags
	$(call step,LINK) sed 's/.*, \(.*\))/extern char \1[]; void *needs_\1 = \1;/' $< | \
		$(CC) -shared -fPIC -Wl,-z,defs,--as-needed $(LDFLAGS) -o $@ -x c - $(ALL_LIBS)

$(BUILD)/lazy_sonames.h: $(BUILD)/lazy.so
	$(call step,GEN) $(READELF) -d $< | \
		sed -n 's/.*NEEDED.*\[\(lib\([a-z0-9]*\)\.so.*\)\]/#define SONAME_\2 "\1"/p' >$@

$(BUILD)/src/library/library.o $(BUILD)/lint/src/library/library.ok: $(BUILD)/lazy_sonames.h
