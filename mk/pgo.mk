# The profile-guided build, in a folder of its own. It is compiled twice in the same place, since
# gcc looks for each object's profile beside the object.

.PHONY: pgo install-pgo

PGO = $(BUILD)/pgo

PROFILE_FLAGS = $(PROFILE_FLAGS_$(PROFILE))
PROFILE_FLAGS_generate = -fprofile-generate -fprofile-update=prefer-atomic
# Code that the training never reaches is optimised as usual. Link-time optimisation pays only
# here, where the profile tells it which calls between files to inline.
PROFILE_FLAGS_use = -fprofile-use -fprofile-partial-training -Wno-missing-profile -flto=auto

$(PGO)/trained: $(call find,src,*.[ch]) bench/train.py
	$(call need,$(CC) -Werror -fprofile-partial-training -E -x c /dev/null,gcc 10 or later)
	@$(MAKE) $(PGO)/logpond BUILD=$(PGO) PROFILE=generate
	@find $(PGO) -name '*.gcda' -delete
	$(call step,TRAIN) $(PYTHON) -B bench/train.py $(PGO)/logpond && touch $@

pgo: $(PGO)/trained
	@$(MAKE) all BUILD=$(PGO) PROFILE=use

install-pgo: $(PGO)/trained
	@$(MAKE) install BUILD=$(PGO) PROFILE=use
