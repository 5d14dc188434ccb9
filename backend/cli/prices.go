package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"hecate/backend/api/client"
	"hecate/backend/core/run"
	"hecate/backend/host"
	"hecate/backend/model/gateway"
	"hecate/backend/platform/fault"
)

const pricesPath = "/settings/prices"

// rateFlags has dollars for a million tokens, as they were typed.
type rateFlags struct{ input, output, cacheRead, cacheWrite string }

func (p *program) pricesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "prices",
		Short:   "List or change your own prices for models",
		Example: "  hecate prices set my-server my-model --input 0.40 --output 2",
		Args:    cobra.NoArgs,
		RunE:    p.withRuntime(p.listPrices),
	}
	var f rateFlags
	set := &cobra.Command{
		Use:   "set provider model --input dollars --output dollars",
		Short: "Say what a million tokens of a model cost",
		Args:  cobra.ExactArgs(2),
		RunE: p.withRuntime(func(ctx context.Context, link *host.Link, args []string) error {
			return p.setPrice(ctx, link, args[0], args[1], f)
		}),
	}
	set.Flags().StringVar(&f.input, "input", "", "`dollars` for a million tokens of input")
	set.Flags().StringVar(&f.output, "output", "", "`dollars` for a million tokens of output")
	set.Flags().StringVar(&f.cacheRead, "cache-read", "", "`dollars` for cached input, if not as for input")
	set.Flags().StringVar(&f.cacheWrite, "cache-write", "", "`dollars` for writing to the cache, if not as for input")
	cmd.AddCommand(set, &cobra.Command{
		Use:   "unset provider model",
		Short: "Remove your price for a model",
		Args:  cobra.ExactArgs(2),
		RunE: p.withRuntime(func(ctx context.Context, link *host.Link, args []string) error {
			query := url.Values{"provider": {args[0]}, "model": {args[1]}}
			_, err := client.Call[struct{}](ctx, link.Client, http.MethodDelete, pricesPath+"?"+query.Encode(), nil)
			return err
		}),
	})
	return cmd
}

func (p *program) listPrices(ctx context.Context, link *host.Link, _ []string) error {
	prices, err := client.Get[[]gateway.ModelPrice](ctx, link.Client, pricesPath)
	if err != nil {
		return err
	}
	catalog, err := client.Get[gateway.CatalogStatus](ctx, link.Client, "/settings/price-catalog")
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(p.stdout, 0, 0, 2, ' ', 0)
	for _, price := range prices {
		fmt.Fprintf(table, "%s\t%s\t%s\n", oneLine(price.Provider), oneLine(price.Model), ratesText(price))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if len(prices) == 0 {
		fmt.Fprintln(p.stderr, "You have set no prices. Set one with `hecate prices set`.")
	}
	fmt.Fprintf(p.stderr, "The catalog of %s has prices for %d models.\n",
		catalog.UpdatedAt.Format("2006-01-02"), catalog.Priced)
	if catalog.LastError != "" {
		fmt.Fprintf(p.stderr, "Its last refresh failed: %s\n", oneLine(catalog.LastError))
	}
	return nil
}

func ratesText(price gateway.ModelPrice) string {
	return fmt.Sprintf("%s in, %s out, cache %s read, %s write", run.Dollars(price.Input), run.Dollars(price.Output),
		run.Dollars(price.CacheRead), run.Dollars(price.CacheWrite))
}

func (p *program) setPrice(ctx context.Context, link *host.Link, provider, model string, f rateFlags) error {
	body := gateway.NewPrice{Provider: provider, Model: model, CacheRead: new(int64), CacheWrite: new(int64)}
	for _, rate := range []struct {
		flag, text string
		into       *int64
	}{
		{"--input", f.input, &body.Input},
		{"--output", f.output, &body.Output},
		{"--cache-read", cmp.Or(f.cacheRead, f.input), body.CacheRead},
		{"--cache-write", cmp.Or(f.cacheWrite, f.input), body.CacheWrite},
	} {
		micros, ok := parseMicros(rate.text)
		if !ok {
			return fault.New(fault.Invalid, "%s is %.40q, which is not an amount of dollars.", rate.flag, rate.text).
				Try("Give what a million tokens cost, like 2.50, with a point, or 0 if they are free.")
		}
		*rate.into = micros
	}
	price, err := client.Call[gateway.ModelPrice](ctx, link.Client, http.MethodPut, pricesPath, body)
	if err == nil {
		fmt.Fprintf(p.stdout, "A million tokens of %s cost %s.\n", oneLine(price.Model), ratesText(price))
	}
	return err
}

// remedyOf returns a failed run's remedy. For a missing price, it gives the commands to type.
func remedyOf(r run.Run) string {
	if r.Quota != nil {
		return quotaRemedy(r)
	}
	if r.Unpriced == nil {
		return r.Remedy
	}
	words := []string{r.Unpriced.Provider, r.Unpriced.Model}
	for i, word := range words {
		words[i], _ = syntax.Quote(word, syntax.LangBash) // It fails only for a NUL.
	}
	return fmt.Sprintf("Say what a million tokens cost with `hecate prices set %s --input DOLLARS --output DOLLARS`, "+
		"then resume with `hecate run --continue %s`.", strings.Join(words, " "), r.TaskID)
}
