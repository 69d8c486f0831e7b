// The few calls of llama.cpp that the benchmark needs, in a form that ctypes can make.
#include "ggml-cpu.h"
#include "llama.h"

static void quiet(ggml_log_level, const char *, void *) {}

extern "C" llama_context *shim_open(const char *path, int room, int threads, int flash, int narrow) {
    llama_log_set(quiet, nullptr);
    llama_backend_init();
    auto params = llama_context_default_params();
    params.n_ctx = params.n_batch = room;
    params.n_threads = params.n_threads_batch = threads;
    params.flash_attn_type = flash ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    params.type_k = params.type_v = narrow ? GGML_TYPE_Q8_0 : GGML_TYPE_F16;
    auto context = llama_init_from_model(llama_model_load_from_file(path, llama_model_default_params()), params);
    // Without a pool, it starts its threads anew for each token.
    auto pool = ggml_threadpool_params_default(threads);
    llama_attach_threadpool(context, ggml_threadpool_new(&pool), nullptr);
    return context;
}

extern "C" void shim_close(llama_context *context) {
    auto model = llama_get_model(context);
    llama_free(context);
    llama_model_free(const_cast<llama_model *>(model));
}

extern "C" int shim_vocabulary(llama_context *context) {
    return llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(context)));
}

extern "C" float *shim_feed(llama_context *context, llama_token *tokens, int count) {
    return llama_decode(context, llama_batch_get_one(tokens, count)) ? nullptr : llama_get_logits_ith(context, -1);
}

extern "C" void shim_rewind(llama_context *context, int length) {
    llama_memory_seq_rm(llama_get_memory(context), 0, length, -1);
}

extern "C" int shim_quantize(const char *source, const char *result, int bits) {
    llama_log_set(quiet, nullptr);
    auto params = llama_model_quantize_default_params();
    params.ftype = bits == 8 ? LLAMA_FTYPE_MOSTLY_Q8_0 : LLAMA_FTYPE_MOSTLY_Q4_0;
    return llama_model_quantize(source, result, &params);
}
