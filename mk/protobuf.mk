# The C code that protoc-c makes of the .proto files.

PROTO_FOLDER = src/input/http/protobuf
PROTO_USERS = $(filter $(PROTO_FOLDER)/%,$(C_FILES))
PROTO_STEMS = $(if $(PROTO_USERS), \
	$(patsubst $(PROTO_FOLDER)/%.proto,$(BUILD)/proto/%.pb-c,$(wildcard $(PROTO_FOLDER)/*.proto)))

$(BUILD)/proto/%.pb-c.c $(BUILD)/proto/%.pb-c.h: $(PROTO_FOLDER)/%.proto
	$(call need,command -v protoc-c,protobuf-c-compiler)
	$(call step,PROTOC) protoc-c --proto_path $(<D) --c_out $(@D) $<

# It sets a union to {0}, whatever its first member is.
$(PROTO_STEMS:=.o): %.o: %.c %.h $(BUILD)/flags
	$(call step,CC) $(COMPILE) -Wno-missing-braces -c -o $@ $<

$(BUILD)/liblogpond.a: $(PROTO_STEMS:=.o)

$(call objects,$(PROTO_USERS)) $(PROTO_USERS:%.c=$(BUILD)/lint/%.ok): $(PROTO_STEMS:=.h)
